"""The compiled engine of ctok. It applies tables, and knows no file format or model name."""
