pub mod demo;
pub mod evaluate;
pub mod import;
pub mod pretrain;
pub mod train;
