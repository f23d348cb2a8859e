//! Bit vectors: 512-bit cache lines, tiles of lines, and bitmaps of tiles.

mod bitmap;
mod block;
mod line;
mod mutable_bitmap;
mod padded_tile;
mod pool;
mod shared;
pub mod tile;
mod worklist;

pub use bitmap::{Bitmap, Complement, TileSource};
pub use block::{Block, BlockSet, MAX_BLOCKS, TileBuffer};
pub use line::{Bits512, PaddedLine};
pub use mutable_bitmap::{MutableBitmap, SharedBitmapView};
pub use padded_tile::PaddedTile;
pub use pool::{BufferPool, PooledBuffer};
pub use worklist::{SweepOrder, Worklist};
