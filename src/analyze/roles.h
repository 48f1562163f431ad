/* What frames mean to the analysis. The knowledge lives in the frame sets of rules/roles.yaml and
 * rules/code.yaml, which say what each role is. */
#pragma once

#include "analyze/diagnosis.h"

#define ROLE_BIT(number) ((role_mask)1 << (number))

#define ROLE_PLUMBING ROLE_BIT(0)
#define ROLE_NATIVE_PLUMBING ROLE_BIT(1)
#define ROLE_INTERPRETER ROLE_BIT(2)
#define ROLE_LIBRARY ROLE_BIT(3)
#define ROLE_GLUE ROLE_BIT(4)
#define ROLE_CHILD_START ROLE_BIT(5)

#define ROLE_HELPER ROLE_BIT(6)
#define ROLE_BYSTANDER ROLE_BIT(7)
#define ROLE_POOL ROLE_BIT(8)
#define ROLE_SERVICE ROLE_BIT(9)
#define ROLE_MAIN_LINE ROLE_BIT(10)
#define ROLE_PARKED ROLE_BIT(11)
#define ROLE_EMULATOR ROLE_BIT(12)

#define ROLE_COLLECTIVE ROLE_BIT(13)
#define ROLE_ROOTED ROLE_BIT(14)
#define ROLE_PEER_WAIT ROLE_BIT(15)
#define ROLE_TRANSPORT ROLE_BIT(16)
#define ROLE_PROBE ROLE_BIT(17)
#define ROLE_CLOCK ROLE_BIT(18)
#define ROLE_POLLING ROLE_BIT(19)
#define ROLE_GPU_WAIT ROLE_BIT(20)
#define ROLE_RESULT_WAIT ROLE_BIT(21)

#define ROLE_YIELD ROLE_BIT(22)
#define ROLE_SPIN_LOCK ROLE_BIT(23)
#define ROLE_TRY_LOCK ROLE_BIT(24)
#define ROLE_CRASH ROLE_BIT(25)
#define ROLE_THROW ROLE_BIT(26)
#define ROLE_START_UP ROLE_BIT(27)
#define ROLE_MESSAGING ROLE_BIT(28)
#define ROLE_TASK_RUNNER ROLE_BIT(29)
#define ROLE_LOCK_CALL ROLE_BIT(30)
#define ROLE_UNREAD_RUNTIME ROLE_BIT(31)
#define ROLE_PROGRAM_ENTRY ROLE_BIT(32)

#define ROLE_NOT_USERS (ROLE_PLUMBING | ROLE_LIBRARY)
#define ROLE_RANK_WAIT (ROLE_COLLECTIVE | ROLE_PEER_WAIT)
#define ROLE_KNOWN_WAIT (ROLE_RANK_WAIT | ROLE_POLLING | ROLE_GPU_WAIT)

#define NO_FRAME SIZE_MAX

void roles_assign(struct diagnosis *diagnosis);
/* Whether the set of that name holds the word, such as a thread's name or a kernel function. NULL is in none.
 */
bool word_is_in_set(const struct diagnosis *diagnosis, const char *set, const char *word);

bool frame_has_role(const struct diagnosis *diagnosis, const struct frame *frame, role_mask roles);
/* The stack may be NULL in all of these. */
bool stack_has_role(const struct diagnosis *diagnosis, const struct stack *stack, role_mask roles);
/* The position of the outermost frame with any of the roles, or NO_FRAME. */
size_t stack_outermost_with(const struct diagnosis *diagnosis, const struct stack *stack, role_mask roles);
/* The first position from `start` outwards whose frame is not noise, or NO_FRAME. The frames that a forked
 * worker has inherited from its parent are not searched. */
size_t stack_next_without(const struct diagnosis *diagnosis, const struct stack *stack, size_t start,
                          role_mask roles);
/* The roles to skip so that the most telling frames from `start` outwards remain: the user's if there are
 * any. */
role_mask stack_noise_roles(const struct diagnosis *diagnosis, const struct stack *stack, size_t start);
/* The most telling frame from `start` outwards, or NO_FRAME. */
size_t stack_place(const struct diagnosis *diagnosis, const struct stack *stack, size_t start);
/* The frame at that position has one of the roles, or nothing to show. */
bool frame_is_noise(const struct diagnosis *diagnosis, const struct stack *stack, size_t at, role_mask roles);
/* The call that the most telling frame has made and is still in, such as MPI_Recv or malloc; or NO_FRAME. */
size_t stack_entry_call(const struct diagnosis *diagnosis, const struct stack *stack);
