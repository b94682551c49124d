"""What both the server and its workers read: requests, steps, rules, connections and stored records."""
