/* Which members a request asks for. A NULL filter passes all. */
#pragma once

#include "core/member.h"
#include "hearsay/v1/membership.pb-c.h"
#include "rpc/rpc.h"

/* Fails the call if the filter is wrong. */
bool member_filter_check(const Hearsay__V1__MemberFilter *filter, struct rpc_call *call);
bool member_filter_is_empty(const Hearsay__V1__MemberFilter *filter);
bool member_filter_passes(const Hearsay__V1__MemberFilter *filter, const struct member *member);
