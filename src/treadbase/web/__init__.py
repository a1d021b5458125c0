"""The examiner's workbench: an HTTP API, and the pages that use it."""
