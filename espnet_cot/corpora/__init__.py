"""From corpora on disk to manifests."""
