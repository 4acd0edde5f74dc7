"""Tables, figures and the HTML report, built from metrics and job records without any model."""
