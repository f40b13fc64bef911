//! `hexprof code`, and the code in the other views.

mod library;
