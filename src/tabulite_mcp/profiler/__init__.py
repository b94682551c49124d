"""Profiles: what each column's text holds, judged over every row."""
