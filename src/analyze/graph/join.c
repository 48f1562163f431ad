#include "analyze/graph/join.h"

void join_waits(struct snapshot *snapshot)
{
    join_shared_locks(snapshot);
    join_pools(snapshot);
    join_queues(snapshot);
    join_servers(snapshot);
}
