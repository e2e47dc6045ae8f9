#include "unit.h"

#include "base/fd.h"
#include "base/map.h"
#include "base/path.h"
#include "base/queue.h"
#include "base/tree.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static Arena arena;

static void paths_resolve_without_a_file_system(void **state)
{
    (void)state;
    assert_string_equal(path_resolve(&arena, "/a/b", "../c/./d//"), "/a/c/d");
    assert_string_equal(path_resolve(&arena, "/a", "../../.."), "/");
    assert_string_equal(path_resolve(&arena, "/a", "/b/..c"), "/b/..c");
    assert_true(path_within("/a/b", "/a") && path_within("/a", "/a") && path_within("/a", "/"));
    assert_false(path_within("/ab", "/a"));
}

static void sizes_and_times_take_only_plain_numbers(void **state)
{
    (void)state;
    uint64_t bytes = 0;
    double seconds = 0;
    assert_true(parse_size("1.5 GiB", &bytes) && bytes == 1536 * MIB);
    assert_string_equal(format_size(&arena, bytes), "1536m");
    assert_true(parse_duration("2M", &seconds) && seconds == 120);
    static const char *const bad[] = {
        "", "m", "-1", "+1", "1e3", "0x10", "inf", "nan", "1t", "1.2.3", "99999999999999999999"};
    for (size_t index = 0; index < COUNT_OF(bad); index++)
        assert_false(parse_size(bad[index], &bytes));
}

static void glob_shortcuts_agree_with_fnmatch(void **state)
{
    (void)state;
    static const char alphabet[] = "ab*?[]\\/.";
    unsigned seed = 1;
    for (int round = 0; round < 200000; round++) {
        char words[2][6] = {"", ""};
        for (size_t word = 0; word < 2; word++)
            for (int at = rand_r(&seed) % 5; at >= 0; at--)
                words[word][at] = alphabet[(size_t)rand_r(&seed) % (word ? 3 : sizeof alphabet)];
        assert_int_equal(glob_matches(words[0], words[1]), fnmatch(words[0], words[1], 0) == 0);
    }
}

static void words_match_whole(void **state)
{
    (void)state;
    assert_true(is_word_in("b", "ab b c") && is_word_in("c", "ab c"));
    assert_false(is_word_in("a", "ab ba") || is_word_in("", "a b") || is_word_in("a b", "a b"));
}

static void bad_utf8_is_replaced_byte_by_byte(void **state)
{
    (void)state;
    assert_string_equal(utf8_repair(&arena, text_of("é\xC3 \xED\xA0\x80")).start, "é\uFFFD \uFFFD\uFFFD\uFFFD");
    assert_int_equal(utf8_prefix(text_of("aé"), 2).length, 1);
}

static void quoted_words_stay_words(void **state)
{
    (void)state;
    const char *words[] = {"a=b", "", "it's", "$x", "--k=v", "*"};
    assert_string_equal(list_shell_quote(&arena, (StringList){words, COUNT_OF(words), 0}),
                        "'a=b' '' 'it'\\''s' '$x' --k=v '*'");
}

static void a_map_keeps_many_keys(void **state)
{
    (void)state;
    Map map = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (int number = 0; number < 5000; number++) {
            char *key = arena_format(&arena, "%d", number);
            if (pass)
                assert_string_equal(map_get(&map, key), key);
            else
                map_put(&arena, &map, key, key);
        }
    }
    assert_null(map_get(&map, "absent"));
}

static void a_queue_keeps_its_order_while_it_moves(void **state)
{
    (void)state;
    Queue queue = {0};
    for (int number = 0; number < 3000; number++) {
        queue_add(&queue, (Text){(char[]){(char)(2 * number), (char)(2 * number + 1)}, 2});
        assert_int_equal(*queue_content(&queue).start, (char)number);
        queue_drop(&queue, 1);
    }
    queue_free(&queue);
}

static void removal_follows_no_link_and_goes_to_any_depth(void **state)
{
    (void)state;
    char base[] = "/tmp/jailexec-unit-XXXXXX";
    assert_non_null(mkdtemp(base));
    SCOPED_FD top = open(base, O_PATH | O_CLOEXEC);
    assert_true(mkdirat(top, "kept", 0700) == 0 && mkdirat(top, "kept/inner", 0700) == 0);
    int deepest = openat(top, ".", O_PATH | O_CLOEXEC);
    for (int depth = 0; depth < 2 * TREE_DEPTH_MAX; depth++) {
        SCOPED_FD parent = deepest;
        assert_int_equal(mkdirat(parent, "d", 0700), 0);
        deepest = openat(parent, "d", O_PATH | O_CLOEXEC);
    }
    assert_int_equal(symlinkat(path_resolve(&arena, base, "kept"), deepest, "link"), 0);
    fd_close(&deepest);

    assert_true(tree_remove(top, "d"));
    assert_true(faccessat(top, "d", F_OK, 0) != 0 && faccessat(top, "kept/inner", F_OK, 0) == 0);
    assert_true(tree_remove(top, "kept") && rmdir(base) == 0);
}

static void a_message_takes_only_the_descriptors_that_fit(void **state)
{
    (void)state;
    int ends[2];
    int fds[MESSAGE_FDS_MAX + 1];
    char byte = 0;
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    for (size_t index = 0; index < COUNT_OF(fds); index++)
        fds[index] = STDERR_FILENO;
    assert_true(!send_with_fds(ends[0], text_of("!"), fds, COUNT_OF(fds)) && errno == EINVAL);
    assert_true(send_with_fds(ends[0], text_of("!"), fds, MESSAGE_FDS_MAX));
    assert_true(receive_with_fds(ends[1], &byte, 1, fds, COUNT_OF(fds)) < 0 && errno == EINVAL);
    assert_int_equal(receive_with_fds(ends[1], &byte, 1, fds, MESSAGE_FDS_MAX), 1);
    for (size_t index = 0; index < MESSAGE_FDS_MAX; index++)
        assert_int_equal(close(fds[index]), 0);
    assert_true(close(ends[0]) == 0 && close(ends[1]) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_resolve_without_a_file_system),
        cmocka_unit_test(sizes_and_times_take_only_plain_numbers),
        cmocka_unit_test(glob_shortcuts_agree_with_fnmatch),
        cmocka_unit_test(words_match_whole),
        cmocka_unit_test(bad_utf8_is_replaced_byte_by_byte),
        cmocka_unit_test(quoted_words_stay_words),
        cmocka_unit_test(a_map_keeps_many_keys),
        cmocka_unit_test(a_queue_keeps_its_order_while_it_moves),
        cmocka_unit_test(a_message_takes_only_the_descriptors_that_fit),
        cmocka_unit_test(removal_follows_no_link_and_goes_to_any_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
