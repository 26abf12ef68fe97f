-- SPDX-License-Identifier: Apache-2.0
-- An RV32IMC core in machine mode, in three stages: fetch address, fetch data and decode, execute.
--
-- It moves in steps, one for each address phase that the bus grants it, and all of it waits
-- together. An instruction therefore takes a fixed number of steps plus the waits of its
-- transfers, and no delay in one place can save time in another.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;
  use work.isa_pkg.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;

entity core is
  generic (
    RAM_ADDRESS_BITS : positive
  );
  port (
    clk_i          : in    std_ulogic;
    rst_i          : in    std_ulogic;
    boot_address_i : in    word_t;
    prefetch_i     : in    boolean;

    time_i         : in    unsigned(63 downto 0);
    software_irq_i : in    boolean;
    timer_irq_i    : in    boolean;
    external_irq_i : in    boolean;

    -- This step's address phase, with its write data. mark_o is its HBURST.
    request_o : out   boolean;
    data_o    : out   boolean;
    write_o   : out   boolean;
    address_o : out   word_t;
    size_o    : out   size_t;
    wdata_o   : out   word_t;
    mark_o    : out   std_ulogic_vector(2 downto 0);
    -- The step ends. The answer to the last step's transfer holds throughout this one.
    advance_i : in    boolean;
    rdata_i   : in    word_t;
    error_i   : in    boolean;

    retire_o : out   retire_t;

    -- As soc's ports of the same names.
    ebreak_o        : out   boolean;
    ebreak_pc_o     : out   word_t;
    ebreak_done_i   : in    boolean;
    ebreak_served_i : in    boolean;
    ebreak_result_i : in    word_t;

    -- A trap found its vector outside RAM, and the core has stopped.
    trapped_o : out   boolean;
    mcause_o  : out   word_t;
    mepc_o    : out   word_t;
    mtval_o   : out   word_t
  );
end entity core;

architecture rtl of core is

  constant DIVIDE_LAST_STEP : natural := 33;

  constant A0 : register_number_t := "01010";

  -- The execute stage.
  signal running      : boolean;
  signal trapped      : boolean;
  signal valid        : boolean;
  signal step         : unsigned(5 downto 0);
  signal pc           : word_t;
  signal insn         : word_t;
  signal compressed   : boolean;
  signal first_fault  : boolean;
  signal second_fault : boolean;
  signal after_trap   : boolean;
  signal a            : word_t;
  signal b            : word_t;

  signal opcode    : opcode_t;
  signal funct3    : funct3_t;
  signal rd        : register_number_t;
  signal is_memory : boolean;
  signal is_muldiv : boolean;
  signal is_csr    : boolean;
  signal is_ebreak : boolean;
  signal waiting   : boolean;
  signal first     : boolean;
  signal last      : boolean;

  -- What this step does.
  signal interrupted : boolean;
  signal trap        : boolean;
  signal done        : boolean;
  signal jump        : boolean;
  signal redirect    : boolean;
  signal transfer    : boolean;
  signal writes_rd   : boolean;

  signal following   : word_t;
  signal indexed     : word_t;
  signal operand     : word_t;
  signal result      : word_t;
  signal vector      : word_t;
  signal next_pc     : word_t;
  signal cause       : word_t;
  signal trap_value  : word_t;
  signal data_faults : boolean;

  signal issue              : boolean;
  signal fetching           : boolean;
  signal fetch_address      : word_t;
  signal fetched            : word_t;
  signal fetched_compressed : boolean;
  signal fetched_first_bad  : boolean;
  signal fetched_second_bad : boolean;

  signal data_address  : word_t;
  signal data_size     : size_t;
  signal data_last     : boolean;
  signal data_previous : word_t;
  signal loaded        : word_t;
  signal product       : word_t;

  signal csr_read       : word_t;
  signal csr_refused    : boolean;
  signal wake           : boolean;
  signal interrupt      : boolean;
  signal interrupt_code : unsigned(3 downto 0);
  signal mtvec          : word_t;
  signal mepc           : word_t;

  -- A debugger's answer to an ebreak.
  signal asking   : boolean;
  signal answered : boolean;
  signal served   : boolean;
  signal answer   : word_t;

  -- The retire port, one cycle after the instruction's last step.
  signal retired            : boolean;
  signal retired_pc         : word_t;
  signal retired_compressed : boolean;
  signal retired_first      : boolean;
  signal retired_rd         : register_number_t;
  signal retired_value      : word_t;

begin

  opcode    <= insn(6 downto 0);
  funct3    <= insn(14 downto 12);
  rd        <= A0 when is_ebreak else insn(11 downto 7);
  is_memory <= opcode = OP_LOAD or opcode = OP_STORE;
  is_muldiv <= opcode = OP_REG and insn(25) = '1';
  is_csr    <= opcode = OP_SYSTEM and funct3 /= 0;
  is_ebreak <= insn = INSN_EBREAK;
  waiting   <= insn = INSN_WFI;
  first     <= step = 0;

  last <= data_last when is_memory else
          step = DIVIDE_LAST_STEP when is_muldiv and funct3(2) = '1' else
          not first when is_muldiv or is_csr else
          not first and wake when waiting else
          answered when is_ebreak else
          true;

  interrupted <= first and interrupt;
  data_faults <= not first and is_memory;

  trap <= false when not valid else
          interrupt or first_fault or second_fault or not is_executable(insn) when first else
          (is_memory and error_i) or (is_csr and csr_refused) or (answered and not served);

  done <= valid and last and not trap;

  jump <= false when not done else
          branch_holds(funct3, a, b) when opcode = OP_BRANCH else
          opcode = OP_JAL or opcode = OP_JALR or insn = INSN_MRET or
          (opcode = OP_FENCE and funct3(0) = '1');

  redirect  <= trap or jump;
  transfer  <= valid and is_memory and not data_last and not trap;
  writes_rd <= done and rd /= 0 and opcode /= OP_STORE and opcode /= OP_BRANCH and
               opcode /= OP_FENCE;

  following <= pc + 2 when compressed else pc + 4;
  indexed   <= a + register_offset(insn);
  operand   <= b when insn(5) = '1' else sign_extend(insn(31 downto 20));

  result <= ZERO when not writes_rd else
            loaded when opcode = OP_LOAD else
            product when is_muldiv else
            compute(insn, a, operand) when opcode = OP_IMM or opcode = OP_REG else
            insn(31 downto 12) & x"000" when opcode = OP_LUI else
            pc + (insn(31 downto 12) & x"000") when opcode = OP_AUIPC else
            csr_read when is_csr else
            answer when is_ebreak else
            following;

  vector <= (mtvec(31 downto 2) + interrupt_code) & "00" when interrupted and mtvec(0) = '1' else
            mtvec(31 downto 2) & "00";

  next_pc <= vector when trap else
             following when not jump or opcode = OP_FENCE else
             indexed(31 downto 1) & '0' when opcode = OP_JALR else
             mepc when opcode = OP_SYSTEM else
             pc + jump_offset(insn);

  cause <= x"8000000" & interrupt_code when interrupted else
           x"00000001" when first_fault or second_fault else
           x"00000005" when data_faults and opcode = OP_LOAD else
           x"00000007" when data_faults else
           x"0000000B" when insn = INSN_ECALL else
           x"00000003" when is_ebreak else
           x"00000002";

  trap_value <= ZERO when interrupted else
                pc when first_fault else
                following - 2 when second_fault else
                data_previous when data_faults else
                ZERO when insn = INSN_ECALL or is_ebreak else
                insn;

  execute : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      running <= not trapped;
      if (advance_i) then
        if (done or trap) then
          valid      <= issue;
          step       <= (others => '0');
          pc         <= next_pc;
          after_trap <= trap;
        elsif (not valid) then
          valid <= issue;
        elsif (step /= DIVIDE_LAST_STEP) then
          step <= step + 1;
        end if;
        if (issue) then
          insn         <= fetched;
          compressed   <= fetched_compressed;
          first_fault  <= fetched_first_bad;
          second_fault <= fetched_second_bad;
        end if;
        if (trap and not within(vector, RAM_BASE, RAM_ADDRESS_BITS)) then
          running <= false;
          trapped <= true;
        end if;
      end if;
      if (rst_i = '1') then
        running    <= false;
        trapped    <= false;
        valid      <= false;
        step       <= (others => '0');
        pc         <= boot_address_i;
        insn       <= ZERO;
        after_trap <= false;
      end if;
    end if;
  end process execute;

  asking <= is_ebreak and not first and not answered;

  debugger : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if (advance_i) then
        answered <= asking and ebreak_done_i;
      end if;
      if (asking) then
        served <= ebreak_served_i;
        answer <= ebreak_result_i;
      end if;
      if (rst_i = '1') then
        answered <= false;
      end if;
    end if;
  end process debugger;

  retirement : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      retired            <= advance_i and (done or (trap and not interrupted)) and rst_i = '0';
      retired_pc         <= pc;
      retired_compressed <= compressed;
      retired_first      <= after_trap;
      retired_rd         <= rd when writes_rd else (others => '0');
      retired_value      <= result;
    end if;
  end process retirement;

  retire_o <=
  (
    valid      => to_logic(retired),
    pc_rdata   => std_ulogic_vector(retired_pc),
    pc_wdata   => std_ulogic_vector(pc),
    compressed => to_logic(retired_compressed),
    trap       => to_logic(retired and after_trap),
    intr       => to_logic(retired and retired_first),
    rd_addr    => std_ulogic_vector(retired_rd),
    rd_wdata   => std_ulogic_vector(retired_value),
    busy       => to_logic(not first and not after_trap)
  );

  request_o <= transfer or fetching;
  data_o    <= transfer;
  write_o   <= transfer and opcode = OP_STORE;

  address_o <= pc when redirect else
               data_address when transfer else
               fetch_address;

  size_o <= data_size when transfer else
            SIZE_HALF when redirect or fetch_address(1) = '1' else
            SIZE_WORD;

  mark_o <= MARK_JUMP when jump else
            HBURST_SINGLE when not trap else
            MARK_INTERRUPT when interrupted else
            MARK_EXCEPTION;

  ebreak_o    <= asking;
  ebreak_pc_o <= pc;
  trapped_o   <= trapped;
  mepc_o      <= mepc;

  fetcher : entity work.core_fetch(rtl)
    port map (
      clk_i => clk_i, rst_i => rst_i, boot_address_i => boot_address_i, prefetch_i => prefetch_i,
      advance_i => advance_i, empty_i => not valid, accepts_i => not valid or (done and not jump),
      bus_free_i => running and not redirect and not transfer,
      redirect_i => redirect, target_i => next_pc,
      request_o => fetching, address_o => fetch_address, rdata_i => rdata_i, error_i => error_i,
      issue_o => issue, insn_o => fetched, compressed_o => fetched_compressed,
      first_fault_o => fetched_first_bad, second_fault_o => fetched_second_bad
    );

  registers : entity work.core_registers(rtl)
    port map (
      clk_i => clk_i, rst_i => rst_i, write_i => advance_i and writes_rd, rd_i => rd,
      data_i => result, read_i => advance_i and issue,
      rs1_i => fetched(19 downto 15), rs2_i => fetched(24 downto 20), a_o => a, b_o => b
    );

  lsu : entity work.core_lsu(rtl)
    port map (
      clk_i => clk_i, rst_i => rst_i, step_i => advance_i and transfer,
      index_i => step(2 downto 0), funct3_i => funct3, start_i => indexed, data_i => b,
      address_o => data_address, size_o => data_size, wdata_o => wdata_o, rdata_i => rdata_i,
      last_o => data_last, result_o => loaded, previous_o => data_previous
    );

  muldiv : entity work.core_muldiv(rtl)
    port map (
      clk_i => clk_i, rst_i => rst_i, step_i => advance_i and is_muldiv, first_i => first,
      funct3_i => funct3, a_i => a, b_i => b, result_o => product
    );

  csrs : entity work.core_csr(rtl)
    port map (
      clk_i => clk_i, rst_i => rst_i, advance_i => advance_i, time_i => time_i,
      software_irq_i => software_irq_i, timer_irq_i => timer_irq_i,
      external_irq_i => external_irq_i,
      insn_i => insn, rs1_i => a, read_i => is_csr and first,
      commit_i => advance_i and done and is_csr, value_o => csr_read, illegal_o => csr_refused,
      retire_i => advance_i and done, mret_i => advance_i and done and insn = INSN_MRET,
      trap_i => advance_i and trap, cause_i => cause, pc_i => pc, tval_i => trap_value,
      wake_o => wake, interrupt_o => interrupt, interrupt_code_o => interrupt_code,
      mtvec_o => mtvec, mepc_o => mepc, mcause_o => mcause_o, mtval_o => mtval_o
    );

end architecture rtl;
