/* The decoders of waits on the kernel's own objects, for the table in runtime/kernel/calls/calls.c. */
#pragma once

#include "runtime/kernel/calls/calls.h"

/* These take a descriptor as their first argument. */
call_decoder kernel_describe_read, kernel_describe_write, kernel_describe_descriptor, kernel_describe_accept,
    kernel_describe_connect, kernel_describe_flock, kernel_describe_fcntl, kernel_describe_epoll,
    kernel_describe_masked_epoll;
/* A path first, or a folder's descriptor and then a path. */
call_decoder kernel_describe_path, kernel_describe_path_at;
call_decoder kernel_describe_poll, kernel_describe_ppoll, kernel_describe_select, kernel_describe_pselect;
call_decoder kernel_describe_wait4, kernel_describe_waitid, kernel_describe_clone;
