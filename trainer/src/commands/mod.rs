pub mod demo;
pub mod doctor;
pub mod evaluate;
pub mod export;
pub mod import;
pub mod pretrain;
pub mod report;
pub mod train;
