"""One module or package for each page, with a render_page function."""
