//! One module for each test runner.

pub mod ctest;
pub mod custom;
pub mod go;
pub mod gradle;
pub mod javascript;
pub mod nextest;
pub mod pytest;
