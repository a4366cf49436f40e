//! The program's memory allocator.

// Much of the time goes into small allocations and fresh pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Keeps the heap out of huge pages from now on. Child processes are not affected.
///
/// mimalloc asks for them, which pays for large histories. A usual job touches little of each, and in a virtual
/// machine it can take longer to clear them than to make the plan.
pub fn avoid_huge_pages() {
    #[cfg(target_os = "linux")]
    {
        /// mimalloc reserves this many bytes at a time, and hands out the lowest first.
        const RESERVED: usize = 1 << 30;
        const HUGE_PAGE: usize = 2 << 20;
        let in_heap = Box::into_raw(Box::new(0_u8));
        let start = in_heap.map_addr(|address| address - address % HUGE_PAGE);
        // SAFETY: This advice changes neither the content of any memory nor the access to it.
        #[allow(unsafe_code)]
        unsafe {
            libc::madvise(start.cast(), RESERVED, libc::MADV_NOHUGEPAGE);
        }
    }
}
