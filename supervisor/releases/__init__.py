"""Where builds and releases are kept, and the local server that shows them. Deploying and views both read it."""
