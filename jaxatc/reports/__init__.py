"""From stored runs to verdicts, tables, figures and one page. It trains and flies nothing."""
