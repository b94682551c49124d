"""The processes that do the work, and can be killed when it will not stop.

A worker reads pickles from its standard input: its `Config`, then one `Envelope` for each request. It replies in JSON
lines, since a process that runs caller SQL is not trusted to send a pickle. Any number of `progress` messages may
precede a request's one reply: `result`, `error` or `rebuild`.
"""
