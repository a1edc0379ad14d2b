/* The model of a driver. Orders and readings take time, and an order already sent can outlive its sidecar. */
#pragma once

#include "rig.h"

void driver_start(struct rig *rig, size_t host);
void driver_order(struct rig *rig, size_t host, const struct order *order);
/* Something has happened that a real driver would see at once. */
void driver_poke(struct rig *rig, size_t host);
