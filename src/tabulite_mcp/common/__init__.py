"""What every other package uses: settings, errors, limits, results and the quoting of SQL."""
