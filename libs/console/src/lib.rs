//! What a program prints.

pub mod output;
