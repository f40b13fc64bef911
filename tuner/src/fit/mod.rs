//! The executor beside a device's log: replay and calibration.
