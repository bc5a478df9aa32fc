"""What run.sh runs. Each template has a folder, with a module for each stage in its `stages`."""
