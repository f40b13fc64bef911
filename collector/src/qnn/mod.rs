//! Reads QNN's event CSV and QHAS JSON.
