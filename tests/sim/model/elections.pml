/* Votes, leases, changes of voters and a handover in the first epoch, for Spin to check exhaustively.
 *
 * Three members, each of which may stand; any non-empty subset of them may be the voters. There is no clock:
 * a promise ends whenever it likes, and a lease ends no later than the first promise that it rests on. A
 * renewal reaches any subset of the members, and any subset of those is heard back. A crash changes nothing
 * here, since everything below is stored before it is acted on and a restarted member assumes its promise.
 *
 * Each BREAK_ macro removes one rule, and must make an assertion fail. */

#define N 3
#define ALL 7
#define LAST_EPOCH 3
#define LAST_VERSION 2

#define BIT(i) (1 << (i))
#define HAS(set, i) (((set) >> (i)) & 1)
#define SIZE(set) (HAS(set, 0) + HAS(set, 1) + HAS(set, 2))
#define MAJORITY(some, set) (2 * SIZE((some) & (set)) > SIZE(set))
#define STAMP(i) (4 * epoch[i] + version[i])
#define NOBODY N

/* Each member's latest record. */
byte epoch[N] = 1, version[N] = 0, primary[N] = 0, voters[N] = ALL, heir[N] = NOBODY;
byte voted_epoch[N] = 1, voted_for[N] = 0;
bit promised[N];
/* As a candidate: its votes. As a primary: the voters of its last committed record, or 0 before the first;
 * whether its latest record is committed; and the promises that its lease rests on. */
byte votes[N], committed_voters[N], lease[N];
bit standing[N], committed[N];
/* A primary that has voted for another, or handed over, leads no more in its epoch. */
bit retired[N];

/* What only the checker knows. */
byte newest_committed, won_epochs = 2;

hidden byte k;

inline learn(to, from)
{
    if
    :: STAMP(from) > STAMP(to) ->
        if
        :: epoch[from] > epoch[to] -> standing[to] = 0; votes[to] = 0
        :: else
        fi;
        if
        :: primary[from] != to -> committed_voters[to] = 0; committed[to] = 0; retired[to] = 0
        :: else
        fi;
        epoch[to] = epoch[from]; version[to] = version[from];
        primary[to] = primary[from]; voters[to] = voters[from]; heir[to] = heir[from]
    :: else
    fi
}

#ifdef BREAK_PROMISE_AFTER_VOTE
#define MAY_PROMISE(i, p) (epoch[i] <= epoch[p])
#else
#define MAY_PROMISE(i, p) (epoch[i] <= epoch[p] && (voted_epoch[i] <= epoch[p] || (i == p && voted_for[i] == p)))
#endif
#define ALL_MAY_PROMISE(set, p) \
    ((!HAS(set, 0) || MAY_PROMISE(0, p)) && (!HAS(set, 1) || MAY_PROMISE(1, p)) && \
     (!HAS(set, 2) || MAY_PROMISE(2, p)))

inline renew(p, reached, heard)
{
    d_step {
        primary[p] == p && !retired[p] && ALL_MAY_PROMISE(reached, p) ->
        for (k : 0 .. N - 1) {
            if
            :: HAS(reached, k) -> learn(k, p); promised[k] = 1
            :: else
            fi
        }
        if
        :: MAJORITY(heard, voters[p]) ->
            committed[p] = 1; committed_voters[p] = voters[p];
            newest_committed = (STAMP(p) > newest_committed -> STAMP(p) : newest_committed)
        :: else
        fi;
        if
        :: committed_voters[p] != 0 &&
           (MAJORITY(heard, voters[p]) || MAJORITY(heard, committed_voters[p]) || (heard) == ALL) ->
            lease[p] = heard;
            /* Promise 1. */
            assert(lease[(p + 1) % N] == 0 && lease[(p + 2) % N] == 0)
        :: else
        fi
    }
}

#ifdef BREAK_PROMISE
#define FREE(v, c) true
#else
#define FREE(v, c) (!promised[v] || primary[v] == c)
#endif
#ifdef BREAK_ONE_VOTE
#define UNVOTED(v, c) (voted_epoch[v] <= voted_epoch[c])
#else
#define UNVOTED(v, c) (voted_epoch[v] < voted_epoch[c] || (voted_epoch[v] == voted_epoch[c] && voted_for[v] == c))
#endif
#ifdef BREAK_STALE_RECORD
#define CURRENT(v, c) true
#else
#define CURRENT(v, c) (STAMP(v) <= STAMP(c))
#endif

#ifdef BREAK_RESERVED_EPOCH
#define LAST_USED(i) epoch[i]
#else
#define LAST_USED(i) (epoch[i] + (heir[i] != NOBODY))
#endif

inline vote(v, c)
{
    d_step {
        standing[c] && !HAS(votes[c], v) && FREE(v, c) && UNVOTED(v, c) && CURRENT(v, c) &&
        voted_epoch[c] > LAST_USED(v) ->
        learn(v, c);
        voted_epoch[v] = voted_epoch[c]; voted_for[v] = c; standing[v] = 0; votes[v] = 0;
#ifndef BREAK_RETIRE
        retired[v] = (primary[v] == v); committed_voters[v] = 0; committed[v] = 0;
#endif
        votes[c] = votes[c] | BIT(v)
    }
}

#ifdef BREAK_COMMIT_FIRST
#define MAY_CHANGE(p) true
#else
#define MAY_CHANGE(p) (committed[p] && lease[p] != 0 && MAJORITY(lease[p], voters[p]))
#endif

inline change_voters(p, toggled)
{
    d_step {
        primary[p] == p && !retired[p] && !standing[p] && version[p] < LAST_VERSION && voters[p] != (toggled) && MAY_CHANGE(p) ->
        voters[p] = voters[p] ^ (toggled); version[p]++; committed[p] = 0
    }
}

inline name_heir(p, h)
{
    d_step {
        primary[p] == p && epoch[p] == 1 && !retired[p] && !standing[p] && version[p] < LAST_VERSION && heir[p] != h &&
        committed[p] ->
        heir[p] = h; version[p]++; committed[p] = 0
    }
}

/* The lease passes with the promises that it rests on. */
inline hand_over(p, h)
{
    d_step {
        primary[p] == p && heir[p] == h && !retired[p] && voted_epoch[p] == epoch[p] && committed[p] &&
        STAMP(h) == STAMP(p) ->
        if
        :: voted_epoch[h] <= epoch[h] ->
            assert(!HAS(won_epochs, epoch[h] + 1));
            epoch[h]++; version[h] = 0; primary[h] = h; heir[h] = NOBODY;
            won_epochs = won_epochs | BIT(epoch[h]);
            lease[h] = lease[p]
        :: else
        fi;
        lease[p] = 0; retired[p] = 1; committed_voters[p] = 0; committed[p] = 0
    }
}

#ifdef BREAK_RETIRED_WAITS
#define MAY_STAND(c) FREE(c, c)
#else
#define MAY_STAND(c) (FREE(c, c) && !(retired[c] && promised[c]))
#endif

inline stand(c, in_epoch)
{
    d_step {
        in_epoch > voted_epoch[c] && in_epoch > LAST_USED(c) && in_epoch <= LAST_EPOCH && MAY_STAND(c) ->
        voted_epoch[c] = in_epoch; voted_for[c] = c; standing[c] = 1; votes[c] = BIT(c)
    }
}

active [N] proctype member()
{
#define me _pid
#define left ((me + 1) % N)
#define right ((me + 2) % N)
end:
    do
    :: renew(me, BIT(me), BIT(me))
    :: renew(me, BIT(me) | BIT(left), BIT(me) | BIT(left))
    :: renew(me, BIT(me) | BIT(right), BIT(me) | BIT(right))
    :: renew(me, ALL, ALL)
    :: renew(me, BIT(me) | BIT(left), BIT(me))
    :: renew(me, BIT(me) | BIT(right), BIT(me))
    :: d_step { /* its promise ends, and with it any lease that rests on it */
        promised[me] -> promised[me] = 0;
        for (k : 0 .. N - 1) {
            lease[k] = (HAS(lease[k], me) -> 0 : lease[k])
        }
        skip
    }
    :: d_step { STAMP(left) > STAMP(me) -> learn(me, left) }
    :: d_step { STAMP(right) > STAMP(me) -> learn(me, right) }
    :: stand(me, 2)
    :: stand(me, 3)
    :: vote(me, left)
    :: vote(me, right)
    :: d_step {
        standing[me] && MAJORITY(votes[me], voters[me]) ->
        /* An epoch has one winner, and a winner that can still commit knows every committed record. */
        assert(!HAS(won_epochs, voted_epoch[me]));
        assert(STAMP(me) >= newest_committed || 4 * voted_epoch[me] < newest_committed);
        won_epochs = won_epochs | BIT(voted_epoch[me]);
        epoch[me] = voted_epoch[me]; version[me] = 0; primary[me] = me; heir[me] = NOBODY;
        standing[me] = 0; votes[me] = 0; committed[me] = 0; retired[me] = 0
    }
    :: name_heir(me, left)
    :: hand_over(me, left)
    :: change_voters(me, BIT(me))
    :: change_voters(me, BIT(left))
    :: change_voters(me, BIT(right))
#ifdef BREAK_ONE_AT_A_TIME
    :: change_voters(me, BIT(left) | BIT(right))
#endif
    od
}
