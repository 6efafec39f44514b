"""Analysis of single files with no database: segmentation, scoring, tables and labels."""
