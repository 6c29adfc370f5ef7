"""What a stage is handed: the run, with its request policy, its artifact folder and the browser pool."""
