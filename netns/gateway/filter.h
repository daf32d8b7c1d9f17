/* The seccomp program that netns/gateway/filter_compiler.c makes at build time. */
#pragma once

#include <linux/filter.h>

extern const struct sock_fprog gateway_filter;
