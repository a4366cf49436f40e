//! Keeps the types of a file apart from the live types that the program works with.
//!
//! A file holds only values, in order, so the types that are serialized are its layout. If those were
//! the live types, any edit to one would silently change the file. Instead each live type has a stored
//! type that never changes, and an edit that the conversion does not cover fails to compile.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::io;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_bytes::Bytes;

/// A stored type that can stand for the type `Live` in a file.
///
/// Numbers and strings stand for themselves. A `Vec` stands for any list or set, and a `Vec` of pairs for any map.
pub trait Stores<Live>: Sized {
    /// Converts a live value for writing.
    fn store(live: &Live) -> io::Result<Self>;

    /// Converts a value that was read. It fails if no live value can be made of it.
    fn restore(self) -> io::Result<Live>;
}

/// Defines a stored struct, and converts it field by field to and from a live struct with the same field names.
///
/// The order and the types of the fields given here are the layout. Once released, they must never change.
#[macro_export]
macro_rules! stored_struct {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident for $live:ident { $($field:ident: $type:ty,)* }) => {
        $(#[$attribute])*
        #[doc = concat!("How a file holds a [`", stringify!($live), "`].")]
        #[derive(::serde::Serialize, ::serde::Deserialize)]
        $visibility struct $name { $($field: $type,)* }

        impl $crate::stored::Stores<$live> for $name {
            fn store(live: &$live) -> ::std::io::Result<Self> {
                Ok(Self { $($field: $crate::stored::Stores::store(&live.$field)?,)* })
            }

            fn restore(self) -> ::std::io::Result<$live> {
                Ok($live { $($field: $crate::stored::Stores::restore(self.$field)?,)* })
            }
        }
    };
}

macro_rules! stores_itself {
    ($($type:ty),*) => {$(
        impl Stores<Self> for $type {
            #[inline]
            fn store(live: &Self) -> io::Result<Self> {
                Ok(Clone::clone(live))
            }

            #[inline]
            fn restore(self) -> io::Result<Self> {
                Ok(self)
            }
        }
    )*};
}

stores_itself!((), bool, u16, u32, u64, usize, i32, i64, f32, f64, String, Arc<str>, &Bytes);
stores_itself!([u8; 4], [u8; 32], [f32; 2], [f32; 3], [f32; 4]);

impl<Live, S: Stores<Live>> Stores<Option<Live>> for Option<S> {
    fn store(live: &Option<Live>) -> io::Result<Self> {
        live.as_ref().map(S::store).transpose()
    }

    fn restore(self) -> io::Result<Option<Live>> {
        self.map(S::restore).transpose()
    }
}

impl<Live, S: Stores<Live>> Stores<Box<Live>> for Box<S> {
    fn store(live: &Box<Live>) -> io::Result<Self> {
        S::store(live).map(Box::new)
    }

    fn restore(self) -> io::Result<Box<Live>> {
        S::restore(*self).map(Box::new)
    }
}

impl<A, B, SA: Stores<A>, SB: Stores<B>> Stores<(A, B)> for (SA, SB) {
    fn store((a, b): &(A, B)) -> io::Result<Self> {
        Ok((SA::store(a)?, SB::store(b)?))
    }

    fn restore(self) -> io::Result<(A, B)> {
        Ok((self.0.restore()?, self.1.restore()?))
    }
}

/// Converts some entries of a map for writing.
pub fn store_entries<'a, K: 'a, V: 'a, SK: Stores<K>, SV: Stores<V>>(
    entries: impl IntoIterator<Item = (&'a K, &'a V)>,
) -> io::Result<Vec<(SK, SV)>> {
    entries.into_iter().map(|(key, value)| Ok((SK::store(key)?, SV::store(value)?))).collect()
}

/// Builds a collection from a list of known length, so that it need not grow.
fn restore_into<Live, Collection: FromIterator<Live>>(
    stored: Vec<impl Stores<Live>>,
) -> io::Result<Collection> {
    let items: Vec<Live> = stored.restore()?;
    Ok(items.into_iter().collect())
}

impl<Live, S: Stores<Live>> Stores<Vec<Live>> for Vec<S> {
    fn store(live: &Vec<Live>) -> io::Result<Self> {
        live.iter().map(S::store).collect()
    }

    fn restore(self) -> io::Result<Vec<Live>> {
        let mut items = Vec::with_capacity(self.len());
        for item in self {
            items.push(item.restore()?);
        }
        Ok(items)
    }
}

impl<Live, S: Stores<Live>> Stores<VecDeque<Live>> for Vec<S> {
    fn store(live: &VecDeque<Live>) -> io::Result<Self> {
        live.iter().map(S::store).collect()
    }

    fn restore(self) -> io::Result<VecDeque<Live>> {
        restore_into(self)
    }
}

impl<Live: Ord, S: Stores<Live>> Stores<BTreeSet<Live>> for Vec<S> {
    fn store(live: &BTreeSet<Live>) -> io::Result<Self> {
        live.iter().map(S::store).collect()
    }

    fn restore(self) -> io::Result<BTreeSet<Live>> {
        restore_into(self)
    }
}

impl<Live: Hash + Eq, H: BuildHasher + Default, S: Stores<Live>> Stores<IndexSet<Live, H>> for Vec<S> {
    fn store(live: &IndexSet<Live, H>) -> io::Result<Self> {
        live.iter().map(S::store).collect()
    }

    fn restore(self) -> io::Result<IndexSet<Live, H>> {
        restore_into::<Live, _>(self)
    }
}

impl<K: Ord, V, SK: Stores<K>, SV: Stores<V>> Stores<BTreeMap<K, V>> for Vec<(SK, SV)> {
    fn store(live: &BTreeMap<K, V>) -> io::Result<Self> {
        store_entries(live)
    }

    fn restore(self) -> io::Result<BTreeMap<K, V>> {
        restore_into::<(K, V), _>(self)
    }
}

impl<K: Hash + Eq, V, H: BuildHasher + Default, SK: Stores<K>, SV: Stores<V>> Stores<IndexMap<K, V, H>>
    for Vec<(SK, SV)>
{
    fn store(live: &IndexMap<K, V, H>) -> io::Result<Self> {
        store_entries(live)
    }

    fn restore(self) -> io::Result<IndexMap<K, V, H>> {
        restore_into::<(K, V), _>(self)
    }
}
