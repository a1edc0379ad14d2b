#include "sim/epidemic.h"

#include "core/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MODEL_TRIALS = 200
};

static void add_to_mean(double *mean, double sample, size_t count)
{
    *mean += (sample - *mean) / (double)count;
}

void epidemic_add_trial(struct epidemic *epidemic, size_t members, size_t (*round)(void *context),
                        void *context)
{
    size_t to_most = 0;
    size_t to_all = 0;
    size_t aware = 1;
    epidemic->trials++;
    for (size_t i = 0; i < EPIDEMIC_ROUNDS_MAX; i++) {
        to_most += 100 * aware < 99 * members;
        to_all += aware < members;
        if (aware < members)
            aware = round(context);
        add_to_mean(&epidemic->unaware[i], 1 - (double)aware / (double)members, epidemic->trials);
    }
    add_to_mean(&epidemic->rounds_to_most, (double)to_most, epidemic->trials);
    add_to_mean(&epidemic->rounds_to_all, (double)to_all, epidemic->trials);
    if (to_all > epidemic->round_count)
        epidemic->round_count = to_all;
}

struct model {
    size_t members;
    enum gossip_mode mode;
    uint32_t fanout;
    double carried; /* the chance that an exchange covers the news */
    struct rng rng;
    size_t aware;
    size_t round;
    size_t *learnt_in; /* 0: not yet */
};

static void tell(struct model *model, size_t from, size_t to)
{
    if (model->learnt_in[from] && model->learnt_in[from] < model->round && !model->learnt_in[to]) {
        model->learnt_in[to] = model->round;
        model->aware++;
    }
}

static size_t model_round(void *context)
{
    struct model *model = context;
    model->round++;
    for (size_t call = 0; call < model->members * model->fanout; call++) {
        size_t caller = call % model->members;
        size_t peer = (caller + 1 + rng_below(&model->rng, model->members - 1)) % model->members;
        if (!rng_chance(&model->rng, model->carried))
            continue;
        if (model->mode != GOSSIP_PULL)
            tell(model, caller, peer);
        if (model->mode != GOSSIP_PUSH)
            tell(model, peer, caller);
    }
    return model->aware;
}

void epidemic_predict(struct epidemic *epidemic, size_t members, enum gossip_mode mode, uint32_t fanout,
                      uint64_t seed)
{
    /* Each side samples a tenth of the members, and at least three. */
    double missed = 1 - fmax(0.1, 3 / (double)members);
    struct model model = {members, mode,
                          fanout,  mode == GOSSIP_SAMPLE ? 1 - missed * missed : 1,
                          {seed},  .learnt_in = memory_new(members, sizeof(size_t))};
    for (size_t trial = 0; trial < MODEL_TRIALS; trial++) {
        memset(model.learnt_in, 0, members * sizeof(size_t));
        model.aware = model.round = model.learnt_in[0] = 1;
        epidemic_add_trial(epidemic, members, model_round, &model);
    }
    free(model.learnt_in);
}
