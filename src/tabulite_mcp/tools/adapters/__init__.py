"""The tools in the forms that model APIs and agent frameworks take."""
