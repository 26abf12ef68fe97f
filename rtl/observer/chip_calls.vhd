-- SPDX-License-Identifier: Apache-2.0
-- Turns code steps into the monitors' entries, exits and hits, two cycles later.
--
-- A jump to a followed function is a call unless a probe at its origin says otherwise. A call's
-- frame holds its origin and the lines that end with it, so tail calls and shared epilogues need no
-- probe at any return. Each task has its own frames, and a switch is found as the host finds it.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_calls is
  generic (
    LINES : positive
  );
  port (
    clk_i   : in    std_ulogic;
    clear_i : in    std_ulogic;  -- Lasts while slot_i passes all of its values.
    slot_i  : in    octet_t;
    kind_i  : in    kind_t;
    place_i : in    std_ulogic_vector(30 downto 0);
    -- The probes' answer, a cycle after the step.
    flags_i    : in    std_ulogic_vector(CHIP_CODE_TAG - 1 downto 0);
    lines_i    : in    std_ulogic_vector(LINES - 1 downto 0);
    hits_i     : in    std_ulogic_vector(LINES - 1 downto 0); -- Those that any arrival raises,
    exits_i    : in    std_ulogic_vector(LINES - 1 downto 0); -- and those that the return does.
    chosen_i   : in    chip_task_t;
    choosing_i : in    std_ulogic;
    joined_i   : in    std_ulogic;
    events_o   : out   std_ulogic_vector(LINES - 1 downto 0);
    trapped_o  : out   std_ulogic;   -- These events came with a trap.
    owner_o    : out   chip_owner_t; -- After them.
    astray_o   : out   std_ulogic    -- Control went where the frames cannot follow.
  );
end entity chip_calls;

architecture rtl of chip_calls is

  subtype lines_t is std_ulogic_vector(LINES - 1 downto 0);

  subtype place_t is unsigned(30 downto 0);

  subtype level_t is unsigned(4 downto 0);

  -- A frame's head is its origin, and above it these bits. The second alone marks a task's first
  -- function, which has no caller.
  constant IS_TRAP      : natural := 32;
  constant IS_INTERRUPT : natural := 31;

  subtype head_t is std_ulogic_vector(IS_TRAP downto 0);

  subtype frame_t is std_ulogic_vector(LINES + IS_TRAP downto 0);

  subtype ending_t is natural range frame_t'high downto IS_TRAP + 1;

  -- A parked task: the head of the trap that it left by, if any, and above it these fields.

  subtype parked_level_t is natural range IS_TRAP + 5 downto IS_TRAP + 1;

  subtype parked_depth_t is natural range IS_TRAP + 9 downto IS_TRAP + 6;

  subtype parked_traps_t is natural range IS_TRAP + 13 downto IS_TRAP + 10;

  constant HAS_RUN : natural := IS_TRAP + 14;

  subtype parked_t is std_ulogic_vector(HAS_RUN downto 0);

  signal kind         : kind_t := KIND_NONE;
  signal place        : place_t := (others => '0');
  signal origin       : place_t := (others => '0');
  signal origin_flags : std_ulogic_vector(flags_i'range) := (others => '0');

  -- The RAM holds every frame. `top` is a copy, which is stale for a cycle after a switch.
  signal running  : chip_task_t := (others => '0');
  signal level    : level_t := (others => '0');
  signal depth    : chip_depth_t := (others => '0');
  signal traps    : chip_depth_t := (others => '0'); -- Interrupts and exceptions.
  signal choosers : chip_depth_t := (others => '0'); -- Those that were open at the last choice.
  signal top      : frame_t := (others => '0');
  signal stale    : std_ulogic := '0';
  signal below    : frame_t;
  signal parked   : parked_t;
  signal astray   : std_ulogic := '0';

  signal distance  : place_t;
  signal detour    : place_t; -- From where the chosen task left.
  signal moves     : boolean;
  signal trapping  : boolean;
  signal resumes   : boolean;
  signal leaves    : boolean; -- A trap's frame ends.
  signal stays     : boolean; -- It resumes where it was taken.
  signal rejoins   : boolean; -- This is where the chosen task's trap would resume.
  signal switches  : boolean;
  signal begins    : boolean; -- A new task.
  signal returns   : boolean;
  signal pushes    : boolean;
  signal pops      : boolean;
  signal lost      : boolean;
  signal arrived   : lines_t;
  signal awaited   : lines_t;
  signal written   : frame_t;
  signal left      : parked_t; -- The running task, after any pop.
  signal resumed   : parked_t; -- The task that runs next, before any push.
  signal new_task  : chip_task_t;
  signal new_level : level_t;

  signal was_choosing  : std_ulogic := '0';
  signal parking_place : std_ulogic_vector(chip_task_t'range);

  -- An exception's handler may skip the instruction.
  function comes_back (head : head_t; gap : place_t) return boolean is
  begin
    return head(IS_TRAP) = '1' and
           (gap = 0 or (head(IS_INTERRUPT) = '0' and (gap = 1 or gap = 2)));
  end function comes_back;

  function less (count : unsigned; one : boolean) return std_ulogic_vector is
  begin
    return std_ulogic_vector(count - unsigned'(0 => to_logic(one)));
  end function less;

begin

  distance <= place - unsigned(top(place_t'range));
  detour   <= place - unsigned(parked(place_t'range));
  moves    <= kind = KIND_JUMP or kind = KIND_STEP;
  trapping <= kind = KIND_INTERRUPT or kind = KIND_EXCEPTION;
  resumes  <= moves and origin_flags(CHIP_CODE_RESUME) = '1';
  leaves   <= resumes and level /= 0 and top(IS_TRAP) = '1';
  stays    <= leaves and comes_back(top(head_t'range), distance);
  rejoins  <= comes_back(parked(head_t'range), detour);

  -- Where the address suits either task, the trap switched if it chose, or was raised to that end.
  switches <= false when chosen_i = running or not moves else
              resumes or origin_flags(CHIP_CODE_SWITCH) = '1' when not stays else
              unsigned(left(parked_depth_t)) = 0 when choosers = traps else
              origin_flags(CHIP_CODE_SWITCH) = '1' and traps = 1 and rejoins;
  begins   <= switches and (parked(HAS_RUN) = '0' or (parked(IS_TRAP) = '1' and not rejoins));
  returns  <= kind = KIND_JUMP and level /= 0 and
              (top(IS_TRAP) or top(IS_INTERRUPT)) = '0' and not resumes and
              (origin_flags(CHIP_CODE_LOOP) or origin_flags(CHIP_CODE_SWITCH)) = '0' and
              (distance = 1 or distance = 2);
  pops     <= leaves or returns;
  pushes   <= trapping or
              (moves and flags_i(CHIP_CODE_FOLLOWED) = '1' and
               (begins or not (resumes or returns or switches or
                                origin_flags(CHIP_CODE_TAIL) = '1' or
                                origin_flags(CHIP_CODE_LOOP) = '1')));

  -- To resume is no arrival, unless the handler skipped the instruction that trapped.
  arrived <= lines_i when trapping else
             (others => '0') when not moves or (switches and rejoins and detour = 0) or
                                  (leaves and not switches and distance = 0) else
             lines_i and hits_i when origin_flags(CHIP_CODE_LOOP) = '1' else
             lines_i;
  awaited <= arrived and exits_i;

  left <= not clear_i & less(traps, leaves) & less(depth, leaves and top(IS_INTERRUPT) = '1') &
          less(level, pops) & to_logic(leaves) & top(IS_TRAP - 1 downto 0);

  resumed   <= parked when switches else left;
  new_task  <= chosen_i when switches else running;
  new_level <= unsigned(resumed(parked_level_t)) + unsigned'(0 => to_logic(pushes));

  written <= awaited & to_logic(trapping) & to_logic(kind = KIND_INTERRUPT or begins) &
             std_ulogic_vector(origin) when pushes else
             (top(ending_t) or awaited) & top(head_t'range);

  lost <= (moves and origin_flags(CHIP_CODE_STRAY) = '1') or
          (moves and origin_flags(CHIP_CODE_SWITCH) = '1' and not (resumes or switches)) or
          (moves and choosing_i = '1' and (resumes or origin_flags(CHIP_CODE_SWITCH) = '1')) or
          (resumes and not (stays or switches)) or (resumes and not leaves and traps /= 0) or
          (begins and unsigned(parked(parked_level_t)) /= 0) or
          (begins and joined_i = '1' and (or arrived) = '1') or
          (stale = '1' and kind = KIND_JUMP and not pushes and (level /= 0 or resumes)) or
          (pushes and (new_level = 0 or traps = 15)) or
          ((or awaited) = '1' and not pushes and
           (level = 0 or pops or switches or stale = '1' or
             (or (top(ending_t) and awaited)) = '1'));

  frames : entity work.observer_ram
    generic map (
      ADDRESS_BITS => CHIP_TASK_BITS + level_t'length,
      DATA_BITS    => frame_t'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => to_logic(pushes) or (or awaited),
      write_address_i => std_ulogic_vector(new_task & new_level),
      data_i          => written,
      read_clk_i      => clk_i,
      read_i          => '1',
      read_address_i  => std_ulogic_vector(new_task) & less(new_level, pushes or not switches),
      data_o          => below
    );

  parking : entity work.observer_ram
    generic map (
      ADDRESS_BITS => CHIP_TASK_BITS,
      DATA_BITS    => parked_t'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => to_logic(switches) or clear_i,
      write_address_i => parking_place,
      data_i          => left,
      read_clk_i      => clk_i,
      read_i          => '1',
      read_address_i  => std_ulogic_vector(chosen_i),
      data_o          => parked
    );

  parking_place <= slot_i(running'range) when clear_i = '1' else std_ulogic_vector(running);

  follow : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      kind  <= kind_i;
      place <= unsigned(place_i);
      if is_code(kind) then
        origin       <= place;
        origin_flags <= flags_i;
      end if;

      events_o  <= (arrived and not exits_i) or (top(ending_t) and to_logic(pops));
      trapped_o <= to_logic(trapping);
      astray    <= astray or to_logic(lost);
      stale     <= to_logic(switches and not pushes);
      running   <= new_task;
      level     <= new_level;
      depth     <= unsigned(resumed(parked_depth_t)) +
          unsigned'(0 => to_logic(kind = KIND_INTERRUPT));
      traps     <= unsigned(resumed(parked_traps_t)) + unsigned'(0 => to_logic(trapping));
      if choosing_i = '1' and was_choosing = '0' then
        choosers <= traps;
      elsif leaves and choosers = traps then
        choosers <= choosers - 1;
      end if;
      was_choosing <= choosing_i;
      if pushes or (or awaited) = '1' then
        top <= written;
      elsif pops or stale = '1' then
        top <= below;
      end if;

      if clear_i = '1' then
        running      <= (others => '0');
        level        <= (others => '0');
        depth        <= (others => '0');
        traps        <= (others => '0');
        top          <= (others => '0');
        origin_flags <= (others => '0');
        astray       <= '0';
      end if;
    end if;
  end process follow;

  owner_o  <= running & depth;
  astray_o <= astray;

end architecture rtl;
