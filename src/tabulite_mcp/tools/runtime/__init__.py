"""The caller's side of the workers: pools of processes, and jobs that outlast a call."""
