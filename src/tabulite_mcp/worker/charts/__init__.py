"""plot_query. A reader turns a result into a Vega-Lite specification, and a painter draws and saves it."""
