"""From a verified commit to a release: the build, the choice of target, previews and requests."""
