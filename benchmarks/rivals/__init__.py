"""Programs that do fastpoly's work without it. Their results have fastpoly's shapes."""
