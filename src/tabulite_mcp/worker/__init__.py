"""The processes that do the work, and can be killed when it will not stop.

They speak JSON lines over their standard streams. A request has `operation`, `arguments`, `seconds` and
`may_rebuild`. Any number of `progress` messages may precede its one reply: `result`, `error` or `rebuild`.
"""
