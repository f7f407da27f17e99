"""Names the columns that `lgda audit` adds. None is ever guessed to be a text or a label."""

DOUBT = "audit_doubt"
SUGGESTION = "audit_suggested_label"
REASON = "audit_reason"
LABEL_WAS = "audit_label_was"
ROW = "audit_row"
AUDIT_COLUMNS = (DOUBT, SUGGESTION, REASON, LABEL_WAS, ROW)
