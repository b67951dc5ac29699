/// The process is about to end, and freeing millions of orders one by one would take seconds.
pub(super) fn abandon<T>(large: T) {
    std::mem::forget(large);
}
