"""Speed against peers, through the public API and with answers checked."""
