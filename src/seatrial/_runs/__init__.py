"""One function for each command, from settings to a result. The command, the library and the plugin share them."""
