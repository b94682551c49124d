"""What every floor uses: settings, errors, limits, results and the quoting of SQL."""
