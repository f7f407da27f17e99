"""Classifies boto3's errors, for both the shared store and MLflow's artifacts."""

_LIBRARIES = ("boto3", "botocore", "s3transfer")
# 412 comes when an object is replaced between two parts of its download.
_TRANSIENT_STATUSES = (408, 409, 412, 429, 500, 502, 503, 504)


def is_s3_fault(error: BaseException) -> bool:
    """The three libraries share no base class, and are optional."""
    return type(error).__module__.partition(".")[0] in _LIBRARIES


def may_recover(error: BaseException | None) -> bool:
    """Tell whether another try may succeed. Transfers wrap the fault in errors of their own."""
    from boto3.exceptions import RetriesExceededError
    from botocore import exceptions
    from s3transfer.exceptions import S3DownloadFailedError

    cut_off = (exceptions.ConnectionError, exceptions.HTTPClientError, RetriesExceededError)
    while error:
        if isinstance(error, (*cut_off, S3DownloadFailedError)):
            return True
        if isinstance(error, exceptions.ClientError):
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
            code = error.response.get("Error", {}).get("Code")
            return status in _TRANSIENT_STATUSES or code == "RequestTimeout"
        error = error.__cause__ or error.__context__
    return False
