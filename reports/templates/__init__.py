"""The templates, styles and scripts of the pages. An editable install finds only real packages."""
