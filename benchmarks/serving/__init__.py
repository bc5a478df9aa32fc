"""The server and the demo, in a process of their own, through the official client and a browser."""
