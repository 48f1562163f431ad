/* Compares the ranks of each job, for those that hold up the rest. */
#include "analyze/findings/finders.h"
#include "analyze/findings/rank_mismatch.h"

struct class_survey {
    const struct rank_class *first_waiting, *first_late, *missing;
    size_t waiting_classes;
    thread_vector waiting;
    bool some_work, all_lasted;
};

/* A runtime may have read a wait for ranks where no frame is known for one. */
static bool is_waiting(const struct diagnosis *diagnosis, const struct rank_class *class)
{
    return class->threads.count &&
           (class->call.name || actor_waits_for_ranks(graph_thread(diagnosis, class->threads.items[0])));
}

static struct class_survey survey_classes(const struct scene *scene, const struct job *job)
{
    const struct diagnosis *diagnosis = scene->diagnosis;
    struct class_survey survey = {.all_lasted = true};
    VECTOR_EACH (class, &job->classes) {
        if (class->threads.count == 0) {
            survey.missing = class;
        } else if (class->working) {
            survey.some_work = true;
        } else if (!is_waiting(diagnosis, class)) {
            survey.first_late = survey.first_late ? survey.first_late : class;
        } else {
            survey.first_waiting = survey.first_waiting ? survey.first_waiting : class;
            survey.waiting_classes++;
            VECTOR_EACH (thread, &class->threads)
                survey.all_lasted &=
                    thread_is_lasting(diagnosis, *VECTOR_PUSH(scene->arena, &survey.waiting, *thread));
        }
    }
    return survey;
}

static struct clue *add_clue(const struct scene *scene, clue_vector *clues, enum clue_kind kind,
                             const struct class_survey *survey, const struct rank_class *odd)
{
    struct clue *clue = clue_add(scene->arena, clues, kind, NULL);
    clue->ranks = odd;
    /* With the odd rank gone, those who wait for it are all there is to show. */
    clue->threads = odd->threads.count ? odd->threads : survey->first_waiting->threads;
    clue->victims = survey->waiting;
    clue->doubts = (survey->all_lasted ? 0 : DOUBT_ONE_LOOK) | (odd->job->unlabelled ? DOUBT_HARMLESS : 0);
    return clue;
}

/* The ranks in knots that run through ranks, the oddest first. */
static rank_list ranks_in_knots(const struct scene *scene, const struct graph_solution *solution,
                                const struct job *job)
{
    AUTO_ARENA struct arena scratch = {0};
    bool *in_knot = ARENA_NEW(&scratch, bool, scene->diagnosis->threads.count);
    rank_list ranks = {0};
    VECTOR_EACH (knot, &solution->knots) {
        for (size_t i = 0; i < knot->threads.count && knot->through_rank; i++)
            in_knot[graph_thread(scene->diagnosis, knot->threads.items[i])->index] = true;
    }
    VECTOR_EACH (class, &job->classes) {
        VECTOR_EACH (thread, &class->threads) {
            if (in_knot[graph_thread(scene->diagnosis, *thread)->index])
                VECTOR_PUSH(scene->arena, &ranks,
                            diagnosis_of_process(scene->diagnosis, (*thread)->process)->rank);
        }
    }
    return ranks;
}

static rank_list ranks_of(const struct scene *scene, const thread_vector *threads)
{
    rank_list ranks = {0};
    VECTOR_EACH (thread, threads)
        VECTOR_PUSH(scene->arena, &ranks, diagnosis_of_process(scene->diagnosis, (*thread)->process)->rank);
    return ranks;
}

static struct clue *report_mismatch(const struct scene *scene, clue_vector *clues,
                                    const struct class_survey *survey, const rank_list *ranks)
{
    struct rank_mismatch mismatch = rank_mismatch_find(ranks);
    const struct rank *odd = mismatch.rank;
    return add_clue(scene, clues, mismatch.kind, survey, &odd->job->classes.items[odd->class]);
}

/* Every class that has not arrived gets a clue: the resolver knows which of them has a hang behind it. */
static void report_late_ranks(const struct scene *scene, clue_vector *clues,
                              const struct class_survey *survey)
{
    VECTOR_EACH (class, &survey->first_late->job->classes) {
        if (class->threads.count && !class->working && !is_waiting(scene->diagnosis, class))
            add_clue(scene, clues, FOUND_RANK_LATE, survey, class)->doubts |=
                survey->some_work ? DOUBT_MOVED_ON : DOUBT_ORDINARY;
    }
}

static const struct rank *find_lock_waiter(const rank_list *ranks)
{
    VECTOR_EACH (rank, ranks) {
        if (thread_look((*rank)->thread)->wait.resource.kind == WAIT_FILE_LOCK && !(*rank)->call.name)
            return *rank;
    }
    return NULL;
}

static void compare_ranks(const struct scene *scene, clue_vector *clues, const struct job *job)
{
    struct class_survey survey = survey_classes(scene, job);
    if (survey.waiting_classes == 0)
        return;
    rank_list proved = ranks_in_knots(scene, &scene->proved, job);
    rank_list knotted = ranks_in_knots(scene, &scene->likely, job);
    const struct rank *locked_out = find_lock_waiter(&knotted);
    if (locked_out) {
        add_clue(scene, clues, FOUND_RANK_NEEDS_LOCK, &survey, &job->classes.items[locked_out->class])
            ->doubts |= wait_gives_up(&thread_look(locked_out->thread)->wait) ? DOUBT_TIMEOUT : 0;
    } else if (proved.count) {
        struct clue *clue = report_mismatch(scene, clues, &survey, &proved);
        clue->verified = true;
        clue->doubts = 0;
    } else if (survey.missing && job->whole && !survey.some_work) {
        add_clue(scene, clues, FOUND_RANK_GONE, &survey, survey.missing);
    } else if (survey.first_late) {
        report_late_ranks(scene, clues, &survey);
    } else if (knotted.count && (!survey.some_work || knotted.items[0]->wait)) {
        report_mismatch(scene, clues, &survey, &knotted);
    } else if (!survey.some_work && !survey.missing && ranks_agree(scene->diagnosis, job)) {
        if (collective_steps_differ(job))
            add_clue(scene, clues, FOUND_STEPS_DIFFER, &survey, survey.first_waiting);
        else
            add_clue(scene, clues, FOUND_RANKS_AGREE, &survey, survey.first_waiting)->doubts |=
                DOUBT_ORDINARY;
    } else if (survey.waiting_classes > 1 && !survey.some_work) {
        rank_list waiting = ranks_of(scene, &survey.waiting);
        report_mismatch(scene, clues, &survey, &waiting)->doubts |= DOUBT_ORDINARY;
    }
}

void find_odd_ranks(const struct scene *scene, clue_vector *clues)
{
    VECTOR_EACH (job, &scene->diagnosis->jobs)
        compare_ranks(scene, clues, *job);
}
