"""One non-autoregressive network that both transcribes and speaks (Sunder et al., arXiv 2501.09104)."""
