/* Classifies a table, learns its new classes, and shows that they outlast a reset and, in a buffer, a clear.
 * Each line printed is: stage, row, status, label, score, the CPU clocks of the call, and the class. */

#include "classifier_driver.h"
#include "csr.h"
#include "mem.h"
#include "soc.h"
#include "table.h"

#define CSR(name) (*(volatile uint32_t *)CSR_##name##_ADDR)
#define LASTS_THROUGH_RESET __attribute__((section(".noinit")))
#define RESET_ASKED_FOR 0x52535421u

static struct classifier_device core;
static uint32_t reset_marker LASTS_THROUGH_RESET;
static uint8_t saved[CLASSIFIER_SAVE_BYTES] LASTS_THROUGH_RESET; /* A product would copy this to flash. */

static void print(const char *text)
{
    for (; *text; text++) {
        while (CSR(UART_TXFULL))
            ;
        CSR(UART_RXTX) = (uint8_t)*text;
    }
}

static void print_number(uint32_t number)
{
    char text[12], *first = &text[11];
    *first = 0;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    *--first = ' ';
    print(first);
}

static uint32_t now(void)
{
    CSR(TIMER0_UPTIME_LATCH) = 1;
    return (&CSR(TIMER0_UPTIME_CYCLES))[1]; /* the low word */
}

/* The loop must load something. A bare jump would keep the shared bus from a store that is still waiting. */
static void halt(void)
{
    for (;;)
        (void)CSR(CTRL_SCRATCH);
}

static void wait_until_printed(void)
{
    uint32_t start;
    while (!CSR(UART_TXEMPTY))
        ;
    for (start = now(); now() - start < CONFIG_CLOCK_FREQUENCY / 5000;) /* the last character */
        ;
}

static void finish(const char *message)
{
    print(message);
    print("\r\n");
    wait_until_printed();
#ifdef CSR_SIM_FINISH_BASE
    CSR(SIM_FINISH_FINISH) = 1;
#endif
    halt();
}

static void check(int error)
{
    if (error != CLASSIFIER_OK)
        finish(classifier_error_text(error));
}

static void report(const char *stage, uint32_t row, const struct classifier_answer *answer, uint32_t clocks)
{
    const char *const class_name = classifier_class_of(answer->label);
    print(stage);
    print_number(row);
    print_number(answer->status);
    print_number(answer->label);
    print_number(answer->score);
    print_number(clocks);
    print(" ");
    print(class_name ? class_name : "(a new class)");
    print("\r\n");
}

static void classify_table(const char *stage)
{
    const uint32_t first_reading = now(), reading_time = now() - first_reading;
    struct classifier_answer answer;
    uint32_t row;
    for (row = 0; row < ROWS; row++) {
        const uint32_t start = now();
        const int error = classifier_classify(&core, table[row].samples, &answer);
        const uint32_t clocks = now() - start - reading_time;
        check(error);
        report(stage, row, &answer, clocks);
    }
}

static void teach_new_classes(void)
{
    struct classifier_answer answer;
    uint32_t row;
    for (row = 0; row < ROWS; row++)
        if (table[row].label_to_teach >= 0) {
            const int error = classifier_teach(&core, table[row].samples, (uint32_t)table[row].label_to_teach, &answer);
            /* A full core or an empty row shows in the answer's status. */
            if (error != CLASSIFIER_ERROR_FULL && error != CLASSIFIER_ERROR_INVALID)
                check(error);
            report("teaching", row, &answer, 0);
        }
}

int main(void)
{
    size_t length;
    check(classifier_init(&core, CLASSIFIER_BASE));

    if (reset_marker != RESET_ASKED_FOR) {
        classify_table("trained");
        teach_new_classes();
        classify_table("taught");
        check(classifier_save(&core, saved, sizeof saved, &length));
        wait_until_printed();
        reset_marker = RESET_ASKED_FOR;
        CSR(CTRL_RESET) = 1; /* This resets the whole SoC, the core included. */
        halt();
    }

    reset_marker = 0;
    if (classifier_get(&core, CLASSIFIER_REG_OPERATIONS) != 0)
        finish("the reset did not reach the core");
    classify_table("reset");
    check(classifier_clear(&core));
    classify_table("cleared");
    check(classifier_restore(&core, saved, sizeof saved));
    classify_table("restored");
    check(classifier_restore(&core, classifier_model, sizeof classifier_model));
    classify_table("original");
    finish("done");
    return 0;
}
