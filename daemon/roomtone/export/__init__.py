"""Episodes and audio as files for other programs: tables, labels, clips and plots."""
