"""Sphinx's settings."""

project = "bndbm"
extensions = ["breathe", "myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
html_theme = "furo"
html_title = "bndbm"
html_show_copyright = False
html_copy_source = False
highlight_language = "none"
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 90

# The site needs no compiled code.
autodoc_mock_imports = ["bndbm._core", "bndbm._torch_check"]
autodoc_member_order = "bysource"
python_use_unqualified_type_names = True

breathe_projects = {"bndbm": "../../build/site-source/xml"}
breathe_default_project = "bndbm"
# Each header opens the namespace again.
suppress_warnings = ["duplicate_declaration.cpp"]
breathe_show_include = False
breathe_domain_by_extension = {"h": "cpp"}
