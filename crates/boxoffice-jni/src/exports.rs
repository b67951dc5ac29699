//! The native methods of `boxoffice.Native`. None throws, and no panic gets past them.
//!
//! # Safety
//!
//! The JVM calls these with the environment of the calling thread, and with the types that
//! `Native.java` declares. Beyond that they trust nothing.

#![expect(unsafe_code, reason = "this is the boundary with the JVM")]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use jni_sys::{JNIEnv, JNINativeInterface__1_1, jboolean, jbyteArray, jclass, jint, jlong};
use smallvec::SmallVec;

use crate::serve;
use crate::session::{Session, Submission};

/// Most requests fit without an allocation.
type Bytes = SmallVec<[u8; 256]>;

/// Starts a session that connects with these options. It gives its number, or zero.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_boxoffice_Native_open(
    env: *mut JNIEnv,
    _: jclass,
    options: jbyteArray,
) -> jlong {
    // SAFETY: see the module.
    let options = unsafe { read(env, options) };
    or_else(0, || {
        let session = Session::open().ok()?;
        serve::start(&session, options.into_vec());
        Some(session.number)
    })
}

/// Queues one request, and gives a [`Submission`].
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_boxoffice_Native_submit(
    env: *mut JNIEnv,
    _: jclass,
    session: jlong,
    frame: jbyteArray,
) -> jint {
    // SAFETY: see the module.
    let frame = unsafe { read(env, frame) };
    or_else(Submission::Ended, || {
        Some(Session::find(session)?.submit(&frame))
    }) as jint
}

/// Runs the session until it has answers. It gives none after a while, and null once the session has ended.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_boxoffice_Native_take(
    env: *mut JNIEnv,
    _: jclass,
    session: jlong,
) -> jbyteArray {
    or_else(null_mut(), || {
        let answers = Session::find(session)?.take()?;
        // SAFETY: see the module.
        Some(unsafe { write(env, &answers) })
    })
}

/// Whether a guard still holds its lock.
#[unsafe(no_mangle)]
extern "system" fn Java_boxoffice_Native_isValid(
    _: *mut JNIEnv,
    _: jclass,
    session: jlong,
    guard: jlong,
) -> jboolean {
    or_else(false, || {
        Some(Session::find(session)?.guards.is_valid(guard))
    })
}

fn or_else<T>(fallback: T, work: impl FnOnce() -> Option<T>) -> T {
    let result = catch_unwind(AssertUnwindSafe(work));
    result.ok().flatten().unwrap_or(fallback)
}

unsafe fn functions<'a>(env: *mut JNIEnv) -> &'a JNINativeInterface__1_1 {
    // SAFETY: every JVM has the functions of JNI 1.1, for as long as it runs.
    unsafe { &(**env).v1_1 }
}

/// Copies an array. Null is empty.
unsafe fn read(env: *mut JNIEnv, array: jbyteArray) -> Bytes {
    if array.is_null() {
        return Bytes::new();
    }
    // SAFETY: the array is not null, and both it and the vector have `length` bytes.
    unsafe {
        let length = (functions(env).GetArrayLength)(env, array);
        let mut bytes = Bytes::from_elem(0, length as usize);
        (functions(env).GetByteArrayRegion)(env, array, 0, length, bytes.as_mut_ptr().cast());
        bytes
    }
}

/// Makes an array. If the heap is full, it gives null, and the JVM throws on return.
unsafe fn write(env: *mut JNIEnv, bytes: &[u8]) -> jbyteArray {
    let length = jint::try_from(bytes.len()).expect("a session gives out bounded batches");
    // SAFETY: the array is filled only if it was made, and both it and the slice have `length` bytes.
    unsafe {
        let array = (functions(env).NewByteArray)(env, length);
        if !array.is_null() {
            (functions(env).SetByteArrayRegion)(env, array, 0, length, bytes.as_ptr().cast());
        }
        array
    }
}
